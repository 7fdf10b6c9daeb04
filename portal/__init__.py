from portal.project.released.finder import serve_released_names

serve_released_names()
