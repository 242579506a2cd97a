#include "report/html_parts.hpp"

namespace bld::report::markup {

const std::string_view kStyleSheet = R"css(
:root { color-scheme: light dark; --page: #f4f5f7; --card: #fff; --ink: #1c2330; --dim: #5d6675; --line: #e1e4ea;
  --link: #1f5fbf; --good: #16703c; --bad: #bf2130; --warn: #8a5a00 }
@media (prefers-color-scheme: dark) {
  :root { --page: #12151b; --card: #1b2029; --ink: #e4e8ef; --dim: #9aa4b5; --line: #2e3542;
    --link: #82b4ff; --good: #5fd08c; --bad: #ff8189; --warn: #e8b84f } }
* { box-sizing: border-box }
body { max-width: 76rem; margin: 0 auto; padding: 1.5rem 1.25rem 3rem; background: var(--page); color: var(--ink);
  font: 14px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums; overflow-wrap: break-word }
h1 { margin: 0 0 .3rem; font-size: 1.6rem }
h2 { margin: 0 0 .7rem; font-size: 1.1rem }
h3 { margin: 0; font-size: 1rem; color: var(--bad) }
pre, code { font: 12.5px/1.5 ui-monospace, monospace }
small { display: block; color: var(--dim); font-size: 12px }
[hidden] { display: none !important }
nav { display: flex; flex-wrap: wrap; align-items: center; gap: .3rem 1.2rem; margin-top: .5rem; padding: .5rem 0;
      position: sticky; top: 0; z-index: 1; background: var(--page) }
#filter { flex: 1 1 16rem; padding: .35rem .7rem; font: inherit; color: inherit; background: var(--card);
          border: 1px solid var(--line); border-radius: 6px }
a { color: var(--link); text-decoration: none }
a:hover { text-decoration: underline }
section, .tile { background: var(--card); border: 1px solid var(--line); border-radius: 8px }
section { scroll-margin-top: 5rem; margin-top: 1rem; padding: 1rem 1.25rem }
summary { margin-top: .6rem; color: var(--dim); cursor: pointer }
.about { margin: 0 0 .6rem; color: var(--dim) }
.tiles { display: flex; flex-wrap: wrap; gap: .75rem }
.tile { flex: 1 1 9rem; padding: .6rem 1.25rem; color: var(--dim) }
.tile b { display: block; color: var(--ink); font-size: 1.4rem }
.good { color: var(--good) } .bad { color: var(--bad) } .warn { color: var(--warn) } .plain { color: var(--dim) }
.pill { padding: .1rem .55rem; border-radius: 1rem; font-size: 12px; font-weight: 600; white-space: nowrap;
  background: color-mix(in srgb, currentColor 13%, transparent) }

.scroll { overflow-x: auto }
table { width: 100%; border-collapse: collapse }
th, td { padding: .4rem 1rem .4rem 0; text-align: left; vertical-align: top }
th { color: var(--dim); font-size: 12px; white-space: nowrap; border-bottom: 1px solid var(--line) }
tr + tr td { border-top: 1px solid var(--line) }
.matrix { table-layout: fixed; min-width: 26rem }
.matrix small { margin-top: .15rem }
.lines td { white-space: pre-wrap }
.findings td:nth-child(-n+2) { width: 1%; white-space: nowrap }
.findings td:last-child { min-width: 18rem; overflow-wrap: anywhere }
.path { margin-bottom: 1rem }
article { padding-left: .9rem; border-left: 3px solid var(--bad) }
article + article { margin-top: 1.2rem }
pre { margin: .4rem 0; white-space: pre-wrap; overflow-wrap: anywhere }
.log { padding: .7rem .9rem; border-radius: 6px; background: #0e1117; color: #d7dde7 }

.lane { display: grid; grid-template-columns: minmax(0, 13rem) minmax(45%, 1fr); gap: 0 1rem; align-items: center;
  font-size: 12.5px }
.lane:not(:first-child):hover { background: var(--page) }
.level { padding-left: 1rem; color: var(--dim) }
.axis, .track { position: relative; min-height: 24px; align-self: stretch }
.axis { border-bottom: 1px solid var(--line); color: var(--dim); font-size: 11px }
.axis span { position: absolute; bottom: 0; padding-left: 4px; border-left: 1px solid var(--line); white-space: nowrap }
.track i { position: absolute; top: 4px; height: 13px; min-width: 2px }
.legend { display: flex; flex-wrap: wrap; gap: .2rem 1rem; margin-bottom: .5rem; color: var(--dim); font-size: 12px }
.legend i { display: inline-block; width: 14px; height: 9px; margin-right: .35rem }
.fetch { background: #56b4e9 } .prep { background: #cc79a7 } .build { background: #3b7dd8 }
.install { background: #8d6fd1 } .audit { background: #e69f00 } .check { background: #009e73 }
.other { background: #a7afbd } .failed { background: #dc3545 }
.critical { box-shadow: 0 1px var(--card), 0 4px var(--ink) }

.plot .lane { grid-template-columns: minmax(0, 2fr) minmax(30%, 3fr) 12.5rem; gap: 0 1.5rem }
.plot .axis span { padding: 0 0 3px; border: 0; transform: translateX(-50%) }
.plot .track { background: linear-gradient(var(--dim), var(--dim)) 50% / 1px 100% no-repeat,
  linear-gradient(90deg, var(--line) 1px, transparent 0) 0 / 25% 100%; border-right: 1px solid var(--line) }
.plot .bar { top: calc(50% - 5px); height: 10px; border: solid; border-width: 0 1px;
  background: linear-gradient(currentColor, currentColor) 50% / 100% 2px no-repeat }
.plot .dot { top: calc(50% - 4px); width: 8px; height: 8px; margin-left: -4px; border-radius: 50%;
  background: currentColor }
.figure { white-space: nowrap }
@media (max-width: 44rem) {
  .plot .lane { grid-template-columns: 1fr; padding: .3rem 1rem }
  .axis span:nth-child(even) { display: none } }
)css";

}  // namespace bld::report::markup
