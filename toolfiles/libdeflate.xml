<tool name="libdeflate" version="@TOOL_VERSION@">
  <info url="https://github.com/ebiggers/libdeflate"/>
  <lib name="deflate"/>
  <client>
    <environment name="LIBDEFLATE_BASE" default="@TOOL_ROOT@"/>
    <environment name="LIBDIR" default="$LIBDEFLATE_BASE/lib"/>
    @TOOL_LEVEL_LIBDIRS@
    <environment name="INCLUDE" default="$LIBDEFLATE_BASE/include"/>
  </client>
  <runtime name="PATH" type="path" value="$LIBDEFLATE_BASE/bin"/>
</tool>
