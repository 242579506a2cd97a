<tool name="python3" version="@TOOL_VERSION@">
  <info url="https://www.python.org"/>
  <lib name="python3.11"/>
  <client>
    <environment name="PYTHON3_BASE" default="@TOOL_ROOT@"/>
    <environment name="LIBDIR" default="$PYTHON3_BASE/lib"/>
    @TOOL_LEVEL_LIBDIRS@
    <environment name="INCLUDE" default="$PYTHON3_BASE/include/python3.11"/>
  </client>
  <runtime name="PATH" type="path" value="$PYTHON3_BASE/bin"/>
  <use name="zlib"/>
</tool>
