"""The passes of this package, for the registry."""

PASSES = {
    "dataflow-to-memref": "dataflow_to_memref:DataflowToMemref",
    "link-kernels": "link_kernels:LinkKernels",
    "relay-to-dataflow": "relay_to_dataflow:RelayToDataflow",
}
