"""The frame around the admin's pages: home, menu and search."""
