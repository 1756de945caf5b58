"""What a spec says: its settings, axes and tasks, checked and expanded into a grid."""
