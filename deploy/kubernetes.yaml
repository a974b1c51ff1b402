# Runs one pipeline against a Kerberized HBase. Set the image and the pipeline, then:
#
#   kubectl create secret generic connect-keytab --from-file=client.keytab=etl.keytab
#   kubectl create configmap connect-site --from-file=hbase-site.xml --from-file=core-site.xml --from-file=/etc/krb5.conf
#   kubectl apply -f kubernetes.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: connect-pipeline
data:
  connect.yaml: |
    http:
      address: 0.0.0.0:4195

    logger:
      format: json

    input:
      redpanda:
        seed_brokers: ["kafka:9092"]
        topics: [orders]
        consumer_group: store_orders

    output:
      hbase_upsert:
        hbase_site: /etc/connect/site/hbase-site.xml
        kerberos:
          keytab: /etc/connect/keytab/client.keytab
          krb5_conf: /etc/connect/site/krb5.conf
        table: crm:orders
        row_key: { field: order_id }
        families:
          o:
            amount: DECIMAL(12,2)
            status: STRING
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: connect
  labels:
    app.kubernetes.io/name: connect
spec:
  replicas: 1 # Kafka shares the partitions among more
  selector:
    matchLabels:
      app.kubernetes.io/name: connect
  template:
    metadata:
      labels:
        app.kubernetes.io/name: connect
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "4195"
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30 # above shutdown_timeout, which is 20s
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532 # lets the image's user read the keytab
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: connect
          image: connect:latest
          imagePullPolicy: IfNotPresent
          args: [run, /etc/connect/pipeline/connect.yaml]
          ports:
            - name: http
              containerPort: 4195
          # A restart does not help while HBase is away, so only readiness depends on it.
          livenessProbe:
            httpGet: { path: /ping, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /ready, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: { cpu: 500m, memory: 768Mi }
            limits: { cpu: "2", memory: 768Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: pipeline, mountPath: /etc/connect/pipeline, readOnly: true }
            - { name: site, mountPath: /etc/connect/site, readOnly: true }
            - { name: keytab, mountPath: /etc/connect/keytab, readOnly: true }
      volumes:
        - name: pipeline
          configMap:
            name: connect-pipeline
        - name: site
          configMap:
            name: connect-site
        - name: keytab
          secret:
            secretName: connect-keytab
            defaultMode: 288 # 0440
