dpl.pattern @negate_twice by "my.identity" {
  %x = dpl.wildcard
  %once = dpl.op "negative"(%x)
  %twice = dpl.op "negative"(%once)
  dpl.match %twice {
    dpl.replace %twice with %x
  }
}
