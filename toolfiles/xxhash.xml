<tool name="xxhash" version="@TOOL_VERSION@">
  <info url="https://xxhash.com"/>
  <lib name="xxhash"/>
  <client>
    <environment name="XXHASH_BASE" default="@TOOL_ROOT@"/>
    <environment name="LIBDIR" default="$XXHASH_BASE/lib"/>
    @TOOL_LEVEL_LIBDIRS@
    <environment name="INCLUDE" default="$XXHASH_BASE/include"/>
  </client>
  <runtime name="PATH" type="path" value="$XXHASH_BASE/bin"/>
</tool>
