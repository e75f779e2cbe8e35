version: 1
about: >
  A folder of files is a store. One copy outlasts its container and loses nothing, and the other goes with it.
setup:
  - apply: ../fixtures/pods/folders.yaml
probes:
  kept:
    store:
      pod: app=folders
      write: sh -c 'echo $VALUE >/kept/$VALUE && mv /kept/$VALUE /kept/$KEY'
      read: sh -c 'test ! -e /kept/$KEY || cat /kept/$KEY'
  gone:
    store:
      pod: app=folders
      # In this form the variables are not filled in, so the shell must find them in its environment.
      write: sh -c 'echo ${VALUE:?} >/${VALUE:?} && mv /${VALUE:?} /${KEY:?}'
      read: sh -c 'test ! -e /$KEY || cat /$KEY'
always: {kept.lost: 0, kept.linearizable: true}
steps:
  - {expect: {gone.lost: 0, gone.linearizable: true, gone.acknowledged: 5..}}
  - {name: killed, do: {kill: {pods: app=folders}}, within: 40s, expect: {gone.errors: 0, gone.lost: 10.., gone.linearizable: false}}
