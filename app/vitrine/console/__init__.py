"""The pages where editors see, and change, what an agent will see."""
