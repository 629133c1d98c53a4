"""What only the two papers need: Custom Pong, the arm, their analyses, and the ledger of claims.

The core never imports this package. It reaches it only by the names in `hprofile.registry`.
"""
