# Three nodes on one machine. See docs/deployment.md.
name: quolist

x-node: &node
  image: quolist
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    QUOLIST_JOIN: q1,q2,q3
    QUOLIST_MAX_MEMORY: 512MiB
    QUOLIST_PASSWORD: ${QUOLIST_PASSWORD:?make one with quolist keygen}
    QUOLIST_PEER_SECRET: ${QUOLIST_PEER_SECRET:?make one with quolist keygen}
  # This is the whole cluster's health, so that "up --wait" returns once it can lose a node.
  healthcheck:
    test: [CMD, quolistctl, status]
    interval: 5s
    start_period: 1m

services:
  q1:
    <<: *node
    command: [node, --name=q1, --advertise=q1, --peer-advertise=q1]
    ports: ["127.0.0.1:6379:6379", "127.0.0.1:8379:8379"]
    volumes: ["q1:/data"]
  q2:
    <<: *node
    command: [node, --name=q2, --advertise=q2, --peer-advertise=q2]
    ports: ["127.0.0.1:6380:6379", "127.0.0.1:8380:8379"]
    volumes: ["q2:/data"]
  q3:
    <<: *node
    command: [node, --name=q3, --advertise=q3, --peer-advertise=q3]
    ports: ["127.0.0.1:6381:6379", "127.0.0.1:8381:8379"]
    volumes: ["q3:/data"]

volumes:
  q1:
  q2:
  q3:
