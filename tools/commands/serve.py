"""Run the models that clients upload with tenloom.rpc.

Whoever has the key can run any code as this user. Without --key or --key-file a new key is made
and printed. Traffic is not encrypted: beyond a trusted network, use an SSH tunnel.

  tenloom serve --port 9090 --key-file key.txt
"""

from __future__ import annotations

import secrets
from argparse import ArgumentParser, Namespace

from ...runtime.files import read_text
from ...runtime.rpc.limits import Limits
from ..cli.options import add_simulate_option, simulation


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="where to listen (default: loopback)")
    parser.add_argument("--port", type=int, default=9090, help="0 picks one (default: 9090)")
    key = parser.add_mutually_exclusive_group()
    key.add_argument("--key-file", metavar="FILE", help="a file that holds the key")
    key.add_argument("--key", help="the key itself, which other users of this machine can see")
    add_simulate_option(parser, "run models for a GPU on the simulator")
    group = parser.add_argument_group("limits")
    for option, kind, default, meaning in (
        ("--max-bytes", int, Limits.max_bytes, "for a message, and a client's files or arrays"),
        ("--idle-seconds", float, Limits.idle_seconds, "between a client's requests"),
        ("--call-seconds", float, Limits.call_seconds, "for one request"),
        ("--connections", int, Limits.connections, "at one time"),
    ):
        text = f"{meaning} (default: {default})"
        group.add_argument(option, type=kind, default=default, metavar="N", help=text)


def run(args: Namespace) -> None:
    from ...runtime.rpc.server import serve

    given = args.key if args.key_file is None else read_key(args.key_file)
    key = secrets.token_urlsafe(24) if given is None else given

    def announce(port: int) -> None:
        if given is None:
            print(f"key: {key}")
        print(f"listening on {args.host}:{port}", flush=True)

    limits = Limits(args.max_bytes, args.idle_seconds, args.call_seconds, args.connections)
    with simulation(args):
        serve(args.host, args.port, key, limits, announce)


def read_key(path: str) -> str:
    """The key in a file."""
    return read_text(path, errors="backslashreplace").strip()
