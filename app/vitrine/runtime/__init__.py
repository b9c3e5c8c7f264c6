"""What every other package rests on: errors, scheduling, memory and file watching."""
