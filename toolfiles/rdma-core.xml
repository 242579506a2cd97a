<tool name="rdma-core" version="@TOOL_VERSION@">
  <info url="https://github.com/linux-rdma/rdma-core"/>
  <lib name="ibverbs"/>
  <lib name="rdmacm"/>
  <client>
    <environment name="RDMA_CORE_BASE" default="@TOOL_ROOT@"/>
    <environment name="LIBDIR" default="$RDMA_CORE_BASE/lib"/>
    <environment name="INCLUDE" default="$RDMA_CORE_BASE/include"/>
  </client>
  <runtime name="PATH" type="path" value="$RDMA_CORE_BASE/bin"/>
</tool>
