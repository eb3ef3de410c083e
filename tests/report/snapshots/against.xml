<?xml version="1.0"?>
<testsuites name="tracegate" tests="10" failures="1" errors="0" skipped="0">
  <testsuite name="stock" tests="5" failures="0" errors="0" skipped="0">
    <properties>
      <property name="release" value="6.12.122+deb12-amd64" />
      <property name="clock" value="instructions" />
    </properties>
    <testcase classname="stock.open" name="stock/open/none">
      <system-out>status: pass
reference
instruction clock: its virtual-ns are not real time
cost: 4,120 instructions/op
latency_p50: 4,120 virtual-ns
latency_p99: 4,160 virtual-ns</system-out>
    </testcase>
    <testcase classname="stock.open" name="stock/open/perf-stat">
      <system-out>status: pass
reference
instruction clock: its virtual-ns are not real time
events: 10,000 of 10,000, 0 lost
cost: 4,577 instructions/op
counter.branches: 790 events/op
counter.page-faults: 0 events/op
counter.syscalls:sys_enter_open: 1 events/op
latency_p50: 4,577 virtual-ns
latency_p99: 4,617 virtual-ns
overhead: 457 instructions/op
slowdown: 1.11 x
counter.cycles: not supported
counter.branches: multiplexed</system-out>
    </testcase>
    <testcase classname="stock.open" name="stock/open/function-graph">
      <system-out>status: pass
reference
instruction clock: its virtual-ns are not real time
events: 10,000 of 10,000, 0 lost
cost: 5,449 instructions/op
function_latency_p50: 812 virtual-ns
function_latency_p99: 840 virtual-ns
latency_p50: 5,449 virtual-ns
latency_p99: 5,489 virtual-ns
overhead: 1,329 instructions/op
slowdown: 1.32 x</system-out>
    </testcase>
    <testcase classname="stock.open" name="stock/open/kprobe-hist">
      <system-out>status: pass
reference
instruction clock: its virtual-ns are not real time
events: 10,000 of 10,000, 0 lost
cost: 9,124 instructions/op
function_latency_p50: 812 virtual-ns
function_latency_p99: 840 virtual-ns
latency_p50: 9,124 virtual-ns
latency_p99: 9,164 virtual-ns
overhead: 5,004 instructions/op
slowdown: 2.21 x</system-out>
    </testcase>
    <testcase classname="stock.open" name="stock/open/ebpf">
      <system-out>status: pass
reference
instruction clock: its virtual-ns are not real time
events: 10,000 of 10,000, 0 lost
cost: 4,252 instructions/op
latency_p50: 4,252 virtual-ns
latency_p99: 4,292 virtual-ns
overhead: 132 instructions/op
slowdown: 1.03 x</system-out>
    </testcase>
  </testsuite>
  <testsuite name="hardened" tests="5" failures="1" errors="0" skipped="0">
    <properties>
      <property name="release" value="6.12.122+deb12-amd64" />
      <property name="clock" value="instructions" />
    </properties>
    <testcase classname="hardened.open" name="hardened/open/none">
      <failure message="cost grew by 917 instructions, 22.3%; tolerance 1%" type="fail">cost grew by 917 instructions, 22.3%; tolerance 1%
latency_p50 grew by 917 virtual-ns, 22.3%; tolerance 1%</failure>
      <system-out>status: fail
instruction clock: its virtual-ns are not real time
cost: 5,037 instructions/op, baseline 4,120, change +22.3%, tolerance 1%
latency_p50: 5,037 virtual-ns, baseline 4,120, change +22.3%, tolerance 1%
latency_p99: 5,077 virtual-ns, baseline 4,160, change +22.0%</system-out>
    </testcase>
    <testcase classname="hardened.open" name="hardened/open/perf-stat">
      <system-out>status: pass
instruction clock: its virtual-ns are not real time
events: 10,000 of 10,000, 0 lost
cost: 5,494 instructions/op, baseline 4,577, change +20.0%
counter.branches: 790 events/op, baseline 790, change 0.0%
counter.page-faults: 0 events/op, baseline 0
counter.syscalls:sys_enter_open: 1 events/op, baseline 1, change 0.0%
latency_p50: 5,494 virtual-ns, baseline 4,577, change +20.0%
latency_p99: 5,534 virtual-ns, baseline 4,617, change +19.9%
overhead: 457 instructions/op, baseline 457, change 0.0%, tolerance 10%
slowdown: 1.09 x, baseline 1.11, change -1.8%
counter.cycles: not supported
counter.branches: multiplexed</system-out>
    </testcase>
    <testcase classname="hardened.open" name="hardened/open/function-graph">
      <system-out>status: pass
instruction clock: its virtual-ns are not real time
events: 10,000 of 10,000, 0 lost
cost: 6,366 instructions/op, baseline 5,449, change +16.8%
function_latency_p50: 812 virtual-ns, baseline 812, change 0.0%
function_latency_p99: 840 virtual-ns, baseline 840, change 0.0%
latency_p50: 6,366 virtual-ns, baseline 5,449, change +16.8%
latency_p99: 6,406 virtual-ns, baseline 5,489, change +16.7%
overhead: 1,329 instructions/op, baseline 1,329, change 0.0%, tolerance 4.1%
slowdown: 1.26 x, baseline 1.32, change -4.4%</system-out>
    </testcase>
    <testcase classname="hardened.open" name="hardened/open/kprobe-hist">
      <system-out>status: pass
instruction clock: its virtual-ns are not real time
events: 10,000 of 10,000, 0 lost
cost: 10,041 instructions/op, baseline 9,124, change +10.1%
function_latency_p50: 812 virtual-ns, baseline 812, change 0.0%
function_latency_p99: 840 virtual-ns, baseline 840, change 0.0%
latency_p50: 10,041 virtual-ns, baseline 9,124, change +10.1%
latency_p99: 10,081 virtual-ns, baseline 9,164, change +10.0%
overhead: 5,004 instructions/op, baseline 5,004, change 0.0%, tolerance 1.82%
slowdown: 1.99 x, baseline 2.21, change -10.0%</system-out>
    </testcase>
    <testcase classname="hardened.open" name="hardened/open/ebpf">
      <system-out>status: pass
instruction clock: its virtual-ns are not real time
events: 10,000 of 10,000, 0 lost
cost: 5,169 instructions/op, baseline 4,252, change +21.6%
latency_p50: 5,169 virtual-ns, baseline 4,252, change +21.6%
latency_p99: 5,209 virtual-ns, baseline 4,292, change +21.4%
overhead: 132 instructions/op, baseline 132, change 0.0%, tolerance 10%
slowdown: 1.03 x, baseline 1.03, change -0.6%</system-out>
    </testcase>
  </testsuite>
</testsuites>
