<tool name="zlib" version="@TOOL_VERSION@">
  <info url="https://zlib.net"/>
  <lib name="z"/>
  <client>
    <environment name="ZLIB_BASE" default="@TOOL_ROOT@"/>
    <environment name="LIBDIR" default="$ZLIB_BASE/lib"/>
    @TOOL_LEVEL_LIBDIRS@
    <environment name="INCLUDE" default="$ZLIB_BASE/include"/>
  </client>
</tool>
