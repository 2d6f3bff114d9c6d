"""What can be asked of a state. Each folder has a question's options, method, result and wording."""
