"""A real Spark with two executor processes, on the loopback address."""

import os
import sys

from pyspark.sql import SparkSession

LOOPBACK = "127.0.0.1"


def start(settings: dict[str, str], executor_mebibytes: int) -> SparkSession:
    os.environ.update(
        SPARK_LOCAL_IP=LOOPBACK, SPARK_LOCAL_HOSTNAME=LOOPBACK, PYSPARK_PYTHON=sys.executable
    )
    usual = {
        "spark.master": f"local-cluster[2,1,{executor_mebibytes}]",
        "spark.executor.memory": f"{executor_mebibytes}m",
        "spark.driver.host": LOOPBACK,
        "spark.driver.bindAddress": LOOPBACK,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    return SparkSession.builder.config(map={**usual, **settings}).getOrCreate()
