"""Gunicorn's settings, for `serve` and for `gunicorn --config python:portal.project.web_server`."""

wsgi_app = "portal.project.wsgi:application"
workers = 2
# With threads, neither a browser's idle connection nor a long import holds a process.
worker_class = "portal.project.web_worker.WebWorker"
threads = 4
limit_request_line = 8190  # A ledger request for 100 placements takes 5 KB.
preload_app = True
graceful_timeout = 10
control_socket_disable = True
loglevel = "warning"
