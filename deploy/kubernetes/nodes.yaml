apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: quolist
  labels: {app.kubernetes.io/name: quolist}
spec:
  replicas: 3
  serviceName: quolist-peers
  # No node is ready until a majority has started.
  podManagementPolicy: Parallel
  minReadySeconds: 5
  selector:
    matchLabels: {app.kubernetes.io/name: quolist, app.kubernetes.io/component: node}
  template:
    metadata:
      labels: {app.kubernetes.io/name: quolist, app.kubernetes.io/component: node}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8379"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: quolist, app.kubernetes.io/component: node}
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          labelSelector:
            matchLabels: {app.kubernetes.io/name: quolist, app.kubernetes.io/component: node}
      containers:
        - name: quolist
          image: quolist
          args:
            - node
            - --name=$(POD)
            - --zone=$(ZONE)
            - --advertise=$(POD).quolist-peers.$(NAMESPACE).svc
            - --peer-advertise=$(POD).quolist-peers.$(NAMESPACE).svc
            - --join=quolist-peers.$(NAMESPACE).svc
            - --bootstrap-expect=3
          env:
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            # Empty unless the cluster copies this label from the machine to the pod.
            - {name: ZONE, valueFrom: {fieldRef: {fieldPath: "metadata.labels['topology.kubernetes.io/zone']"}}}
            # As variables, so that quolistctl logs in under "kubectl exec".
            - {name: QUOLIST_PASSWORD_FILE, value: /secrets/password}
            - {name: QUOLIST_PEER_SECRET_FILE, value: /secrets/peer-secret}
          ports:
            - {name: redis, containerPort: 6379}
            - {name: peer, containerPort: 7379}
            - {name: gossip, containerPort: 7379, protocol: UDP}
            - {name: http, containerPort: 8379}
          # Allows ten minutes for reading the log.
          startupProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /livez, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          # --max-memory defaults to half of the limit.
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: secrets, mountPath: /secrets, readOnly: true}
      volumes:
        - name: secrets
          secret: {secretName: quolist}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
# Majorities are per shard, so even a large cluster can spare only one node at a time.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: quolist
  labels: {app.kubernetes.io/name: quolist}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: quolist, app.kubernetes.io/component: node}
