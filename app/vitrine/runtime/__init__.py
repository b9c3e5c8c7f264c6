"""What every other package rests on: errors, scheduling and file watching."""
