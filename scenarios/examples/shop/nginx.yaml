# nginx's settings. Like many servers, these drop their requests as soon as they are told to stop.
apiVersion: v1
kind: ConfigMap
metadata: {name: nginx}
data:
  main.conf: |
    daemon off;
    pid /tmp/nginx.pid;
    worker_shutdown_timeout 1ms;
    events {}
  http.conf: |
    client_body_temp_path /tmp/body;
    proxy_temp_path /tmp/proxy;
    fastcgi_temp_path /tmp/fastcgi;
    uwsgi_temp_path /tmp/uwsgi;
    scgi_temp_path /tmp/scgi;
    access_log off;
  web.conf: |
    include main.conf;
    http {
      include http.conf;
      server { listen 8080; location / { proxy_pass http://payments; } }
    }
  payments.conf: |
    include main.conf;
    http {
      include http.conf;
      server { listen 8080; return 200 "paid at $hostname"; }
    }
