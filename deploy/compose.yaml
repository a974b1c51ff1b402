# Adds connect to a stack that has the services kafka and zookeeper. Run `make image`, then add this to the stack's file:
#
#   include:
#     - path/to/connect/deploy/compose.yaml
#
# HBase's servers must register under names that resolve on the stack's network.
services:
  connect:
    image: ${CONNECT_IMAGE:-connect:latest}
    command: [run, --set, "http.address=0.0.0.0:4195", /etc/connect/connect.yaml]
    environment:
      KAFKA: ${KAFKA:-kafka:9092}
      ZOOKEEPER: ${ZOOKEEPER:-zookeeper:2181}
    volumes:
      - ${PIPELINE:-../examples/enrich_orders.yaml}:/etc/connect/connect.yaml:ro
    ports:
      - 127.0.0.1:4195:4195
    mem_limit: 768m
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: on-failure
    stop_grace_period: 30s # above shutdown_timeout, which is 20s
