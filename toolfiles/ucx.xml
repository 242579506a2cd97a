<tool name="ucx" version="@TOOL_VERSION@">
  <info url="https://openucx.org"/>
  <lib name="ucp"/>
  <lib name="uct"/>
  <lib name="ucs"/>
  <lib name="ucm"/>
  <client>
    <environment name="UCX_BASE" default="@TOOL_ROOT@"/>
    <environment name="LIBDIR" default="$UCX_BASE/lib"/>
    @TOOL_LEVEL_LIBDIRS@
    <environment name="INCLUDE" default="$UCX_BASE/include"/>
  </client>
  <runtime name="PATH" type="path" value="$UCX_BASE/bin"/>
  <use name="rdma-core"/>
  <!-- On Intel Emerald Rapids, InfiniBand transfers are slow without relaxed PCI ordering. -->
  <!-- bld-cpu GenuineIntel:6:207 UCX_IB_PCI_RELAXED_ORDERING=y -->
</tool>
