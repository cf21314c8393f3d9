<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-estlab">
    <comment>Estimation Lab work</comment>
    <icon name="estlab"/>
    <glob pattern="*.estlab"/>
  </mime-type>
</mime-info>
