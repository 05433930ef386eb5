modules += {'libmat-python': {'sources': files('lifetime.c')}}
