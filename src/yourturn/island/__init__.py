"""The island: yourturn's own window. It runs in a child process, since Qt can abort its process."""
