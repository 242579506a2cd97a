<tool name="fftw" version="@TOOL_VERSION@">
  <info url="https://www.fftw.org"/>
  <lib name="fftw3"/>
  <client>
    <environment name="FFTW_BASE" default="@TOOL_ROOT@"/>
    <environment name="LIBDIR" default="$FFTW_BASE/lib"/>
    @TOOL_LEVEL_LIBDIRS@
    <environment name="INCLUDE" default="$FFTW_BASE/include"/>
  </client>
  <runtime name="PATH" type="path" value="$FFTW_BASE/bin"/>
</tool>
