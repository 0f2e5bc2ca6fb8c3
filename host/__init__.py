"""The workstation side: experiments, algorithms, the serial link, run files and displays."""
