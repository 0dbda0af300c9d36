name: va
