<tool name="lz4" version="@TOOL_VERSION@">
  <info url="https://lz4.org"/>
  <lib name="lz4"/>
  <client>
    <environment name="LZ4_BASE" default="@TOOL_ROOT@"/>
    <environment name="LIBDIR" default="$LZ4_BASE/lib"/>
    @TOOL_LEVEL_LIBDIRS@
    <environment name="INCLUDE" default="$LZ4_BASE/include"/>
  </client>
  <runtime name="PATH" type="path" value="$LZ4_BASE/bin"/>
</tool>
