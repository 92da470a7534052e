# Clients connect here, and reach any ready node or router.
apiVersion: v1
kind: Service
metadata:
  name: quolist
  labels: {app.kubernetes.io/name: quolist}
spec:
  selector: {app.kubernetes.io/name: quolist}
  ports:
    - {name: redis, port: 6379}
    - {name: http, port: 8379}
---
# Gives each node a DNS name. Nodes must find one another before any is ready.
apiVersion: v1
kind: Service
metadata:
  name: quolist-peers
  labels: {app.kubernetes.io/name: quolist}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: quolist, app.kubernetes.io/component: node}
  ports:
    - {name: peer, port: 7379}
    - {name: gossip, port: 7379, protocol: UDP}
