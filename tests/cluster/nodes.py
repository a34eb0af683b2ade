"""A real two-node Ray cluster on loopback, with one CPU each. Prints its address, and ends when stdin closes."""

import sys

from ray.cluster_utils import Cluster

from tooltrial.runner.cluster.local_node import NODE_OPTIONS, leave_out_api_server

if __name__ == "__main__":
    leave_out_api_server()
    options = {**NODE_OPTIONS, "num_cpus": 1, "node_ip_address": "127.0.0.1"}
    cluster = Cluster(initialize_head=True, head_node_args=options, enable_token_auth=False)
    cluster.add_node(**options)
    print(cluster.address, flush=True)
    sys.stdin.read()
    cluster.shutdown()
