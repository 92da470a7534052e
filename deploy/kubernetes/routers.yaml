# Routers hold no data. To keep clients off the nodes, add
# "app.kubernetes.io/component: router" to the client Service's selector.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: quolist-router
  labels: {app.kubernetes.io/name: quolist}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: quolist, app.kubernetes.io/component: router}
  template:
    metadata:
      labels: {app.kubernetes.io/name: quolist, app.kubernetes.io/component: router}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8379"}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: quolist
          image: quolist
          args:
            - router
            - --advertise=$(POD_IP)
            - --peer-advertise=$(POD_IP)
            - --join=quolist-peers.$(NAMESPACE).svc
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: QUOLIST_PASSWORD_FILE, value: /secrets/password}
            - {name: QUOLIST_PEER_SECRET_FILE, value: /secrets/peer-secret}
          ports:
            - {name: redis, containerPort: 6379}
            - {name: peer, containerPort: 7379}
            - {name: gossip, containerPort: 7379, protocol: UDP}
            - {name: http, containerPort: 8379}
          livenessProbe:
            httpGet: {path: /livez, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          resources:
            requests: {cpu: 500m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secrets, mountPath: /secrets, readOnly: true}
      volumes:
        - name: secrets
          secret: {secretName: quolist}
