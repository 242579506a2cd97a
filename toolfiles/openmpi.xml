<tool name="openmpi" version="@TOOL_VERSION@">
  <info url="https://www.open-mpi.org"/>
  <lib name="mpi"/>
  <client>
    <environment name="OPENMPI_BASE" default="@TOOL_ROOT@"/>
    <environment name="LIBDIR" default="$OPENMPI_BASE/lib"/>
    @TOOL_LEVEL_LIBDIRS@
    <environment name="INCLUDE" default="$OPENMPI_BASE/include"/>
  </client>
  <runtime name="PATH" type="path" value="$OPENMPI_BASE/bin"/>
  <use name="hwloc"/>
  <use name="ucx"/>
  <use name="zlib"/>
</tool>
