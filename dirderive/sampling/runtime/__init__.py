"""What every generated module may need. Their definitions are copied into it, so these files import nothing of ours."""
