<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="unkind" tests="10" skipped="4" failures="0" errors="0">
    <testsuite name="etcd-split (1.34.3, etcd 3.5.16)" tests="10" skipped="4" errors="0" failures="0" time="58.981">
        <properties>
            <property name="verdict" value="pass"/>
            <property name="command" value="unkind run etcd-split --kubernetes 1.34.3 --etcd 3.5.16 --source packages"/>
            <property name="folder" value="etcd-split-1.34.3-etcd-3.5.16"/>
        </properties>
        <testcase name="split" classname="etcd-split (1.34.3, etcd 3.5.16)" time="0.708">
            <system-out>pass
</system-out>
        </testcase>
        <testcase name="two clusters" classname="etcd-split (1.34.3, etcd 3.5.16)" time="2.025">
            <system-out>pass
ok: etcd.clusters expected 2, observed 2
ok: etcd.up expected 3, observed 3
held after 0s</system-out>
        </testcase>
        <testcase name="a third of reads miss" classname="etcd-split (1.34.3, etcd 3.5.16)" time="15.066">
            <system-out>pass
ok: get.404 expected 20%..45%, observed 33.3% (50 of 150)
held after 0s</system-out>
        </testcase>
        <testcase name="lists come back empty" classname="etcd-split (1.34.3, etcd 3.5.16)">
            <skipped message="its `when` does not hold">

unkind run etcd-split --kubernetes 1.34.3 --etcd 3.5.16 --source packages</skipped>
            <system-out>skipped
</system-out>
        </testcase>
        <testcase name="with an old etcd, lists still come back empty" classname="etcd-split (1.34.3, etcd 3.5.16)">
            <skipped message="its `when` does not hold">

unkind run etcd-split --kubernetes 1.34.3 --etcd 3.5.16 --source packages</skipped>
            <system-out>skipped
</system-out>
        </testcase>
        <testcase name="the watch cache hides the split from lists" classname="etcd-split (1.34.3, etcd 3.5.16)" time="10.011">
            <system-out>pass
ok: list.empty expected 0, observed 0</system-out>
        </testcase>
        <testcase name="told of its peers, the member refuses to start" classname="etcd-split (1.34.3, etcd 3.5.16)">
            <skipped message="its `when` does not hold">

unkind run etcd-split --kubernetes 1.34.3 --etcd 3.5.16 --source packages</skipped>
            <system-out>skipped
</system-out>
        </testcase>
        <testcase name="told to join, the member refuses to start" classname="etcd-split (1.34.3, etcd 3.5.16)">
            <skipped message="its `when` does not hold">

unkind run etcd-split --kubernetes 1.34.3 --etcd 3.5.16 --source packages</skipped>
            <system-out>skipped
</system-out>
        </testcase>
        <testcase name="recovery" classname="etcd-split (1.34.3, etcd 3.5.16)" time="17.807">
            <system-out>pass
ok: etcd.clusters expected 1, observed 1
ok: etcd.up expected 3, observed 3
ok: get.errors expected 0, observed 0
ok: web.ready expected 2, observed 2
recovered in 0s</system-out>
        </testcase>
        <testcase name="always" classname="etcd-split (1.34.3, etcd 3.5.16)">
            <system-out>pass
ok: ingress.errors expected 0, observed 0
ok: ingress.503 expected 0, observed 0
ok: web.killed expected 0, observed 0
ok: web.restarted expected 0, observed 0</system-out>
        </testcase>
    </testsuite>
</testsuites>
