# The same shop with none of its weaknesses.
web: {stopsAtOnce: false, livesByStock: false}
stock: {isAlone: false, cannotBeEvicted: false, livesByApi: false}
gate: {prefersOneZone: false, isReadyIfItListens: false, livesByDns: false, admitsItself: false}
