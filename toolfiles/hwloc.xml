<tool name="hwloc" version="@TOOL_VERSION@">
  <info url="https://www.open-mpi.org/projects/hwloc/"/>
  <lib name="hwloc"/>
  <client>
    <environment name="HWLOC_BASE" default="@TOOL_ROOT@"/>
    <environment name="LIBDIR" default="$HWLOC_BASE/lib"/>
    @TOOL_LEVEL_LIBDIRS@
    <environment name="INCLUDE" default="$HWLOC_BASE/include"/>
  </client>
  <runtime name="PATH" type="path" value="$HWLOC_BASE/bin"/>
</tool>
