from tierscope_console.main import main

main()
