"""Fitting the MOTIFS relation head. It lies this low because preparing a store may fit one."""
