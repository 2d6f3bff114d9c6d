"""Reading each byte of changing files once: through appends, rotation, copies and restarts."""
