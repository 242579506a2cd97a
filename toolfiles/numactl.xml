<tool name="numactl" version="@TOOL_VERSION@">
  <info url="https://github.com/numactl/numactl"/>
  <lib name="numa"/>
  <client>
    <environment name="NUMACTL_BASE" default="@TOOL_ROOT@"/>
    <environment name="LIBDIR" default="$NUMACTL_BASE/lib"/>
    @TOOL_LEVEL_LIBDIRS@
    <environment name="INCLUDE" default="$NUMACTL_BASE/include"/>
  </client>
  <runtime name="PATH" type="path" value="$NUMACTL_BASE/bin"/>
</tool>
