<tool name="numpy" version="@TOOL_VERSION@">
  <info url="https://numpy.org"/>
  <client>
    <environment name="NUMPY_BASE" default="@TOOL_ROOT@"/>
  </client>
  <runtime name="PYTHONPATH" type="path" value="$NUMPY_BASE/lib/python3"/>
  <use name="python3"/>
  <use name="openblas"/>
</tool>
