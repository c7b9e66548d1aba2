"""What comes from the network: releases, git refs and pull requests, with their cache."""
