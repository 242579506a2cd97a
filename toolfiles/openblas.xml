<tool name="openblas" version="@TOOL_VERSION@">
  <info url="https://www.openblas.net"/>
  <lib name="openblas"/>
  <client>
    <environment name="OPENBLAS_BASE" default="@TOOL_ROOT@"/>
    <environment name="LIBDIR" default="$OPENBLAS_BASE/lib"/>
    @TOOL_LEVEL_LIBDIRS@
    <environment name="INCLUDE" default="$OPENBLAS_BASE/include"/>
  </client>
  <runtime name="PATH" type="path" value="$OPENBLAS_BASE/bin"/>
</tool>
