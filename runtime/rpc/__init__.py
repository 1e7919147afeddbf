"""Running models on another machine: a server with a process for each connection, and a client."""
