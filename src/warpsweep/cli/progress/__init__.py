"""What `plan` and `status` say of the work that is left: its jobs, its searches and its cost."""
