"""`OpenMed_MedSTS` under the lower-case name that `verifiers` 0.4 imports.

It is a package because a file of this name could not lie beside the other where file names ignore case.
"""

from OpenMed_MedSTS import Taskset, load_environment

__all__ = ["Taskset", "load_environment"]
