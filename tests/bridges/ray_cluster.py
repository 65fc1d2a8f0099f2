"""A Ray cluster of two nodes that binds and connects to 127.0.0.1 alone."""

import os
import tempfile
from contextlib import contextmanager
from secrets import token_hex
from unittest import mock

ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name this holds on Linux too. Without it, Ray finds its own address by opening a
    # socket toward 8.8.8.8, and listens on every interface.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
    "RAY_enable_metrics_collection": "0",
    "AWS_EC2_METADATA_DISABLED": "true",
    "no_proxy": "127.0.0.1",
}

NODE = {
    "num_cpus": 1,
    "num_gpus": 0,
    "resources": {"TPU": 0},  # Ray asks the cloud's metadata service about any TPU that it finds
    "node_ip_address": "127.0.0.1",
    "include_dashboard": False,
    "no_monitor": True,
}


@contextmanager
def two_nodes():
    with (
        tempfile.TemporaryDirectory(prefix="ray") as folder,
        mock.patch.dict(os.environ, ENVIRONMENT, RAY_TMPDIR=folder, RAY_AUTH_TOKEN=token_hex()),
    ):
        import ray
        from ray._private import ray_constants
        from ray._private.node import Node
        from ray.cluster_utils import Cluster

        ray_constants.ENABLE_RAY_CLUSTER = False  # in case ray was imported earlier
        cluster = Cluster()
        try:
            # With the dashboard and usage statistics both off, the API server still asks three
            # clouds' metadata addresses where it runs, and tells Ray's makers that it is off.
            with mock.patch.object(Node, "start_api_server"):
                cluster.add_node(**NODE)
            cluster.add_node(**NODE)
            ray.init(cluster.address, _node_ip_address="127.0.0.1", log_to_driver=False)
            yield cluster
        finally:
            ray.shutdown()
            cluster.shutdown()
