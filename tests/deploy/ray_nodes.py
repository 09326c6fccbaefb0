"""A local Ray cluster. Each line of input adds the node of that name, or kills it, and is then echoed."""

import os
import sys

from ray.cluster_utils import Cluster

cluster = Cluster()
nodes = {}
for name in map(str.strip, sys.stdin):
    if name in nodes:
        cluster.remove_node(nodes.pop(name), allow_graceful=False)
    else:
        os.environ["NODE"] = name
        nodes[name] = cluster.add_node(
            node_ip_address="127.0.0.1",
            num_cpus=1,
            resources={"TPU": 0},  # one that is found is looked up on a metadata server
            include_dashboard=False,
            no_monitor=True,
        )
    print(name, cluster.address, flush=True)
