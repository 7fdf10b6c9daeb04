"""The private PostgreSQL under KEIJI_HOME, and the database backend that starts it on demand."""
