"""The boundary, the View that it makes, and the View's schema and preview."""
